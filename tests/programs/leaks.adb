with Ada.Unchecked_Deallocation;

--  Make_Block allocates 100 blocks of 1,000 bytes. Tidy frees its 70, and Forget leaks 30.
procedure Leaks is
   type Block is array (1 .. 1_000) of Character;
   type Block_Access is access Block;
   procedure Free is new Ada.Unchecked_Deallocation (Block, Block_Access);

   function Make_Block return Block_Access is
   begin
      return new Block;
   end Make_Block;

   Latest : Block_Access;

   procedure Tidy is
   begin
      Latest := Make_Block;
      Free (Latest);
   end Tidy;

   procedure Forget is
   begin
      Latest := Make_Block;
   end Forget;
begin
   for Round in 1 .. 100 loop
      if Round mod 10 < 3 then
         Forget;
      else
         Tidy;
      end if;
   end loop;
end Leaks;
