procedure Hoard is
   subtype Line is String (1 .. 1000);
   type Line_Access is access Line;
   Kept : Line_Access;
begin
   for I in 1 .. 10 loop
      Kept := new Line;
   end loop;
end Hoard;
