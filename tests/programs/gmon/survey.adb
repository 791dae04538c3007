--  Two overloads and an operator, each with a known count.
procedure Survey is
   Sink : Long_Integer := 0 with Volatile;

   package Shapes is
      type Size is record
         Value : Integer;
      end record;
      procedure Area (Side : Integer);
      procedure Area (Radius : Float);
      function "+" (Left, Right : Size) return Size;
   end Shapes;

   package body Shapes is
      procedure Area (Side : Integer) is
      begin
         for I in 1 .. 1_200_000 loop
            Sink := Sink + Long_Integer (Side);
         end loop;
      end Area;

      procedure Area (Radius : Float) is
      begin
         Sink := Sink + Long_Integer (Radius);
      end Area;

      function "+" (Left, Right : Size) return Size is
      begin
         return (Value => Left.Value + Right.Value);
      end "+";
   end Shapes;

   use Shapes;
   Total : Size := (Value => 0);
begin
   for I in 1 .. 120 loop
      Area (I);
   end loop;
   for I in 1 .. 9 loop
      Area (1.0);
      Total := Total + (Value => I);
   end loop;
end Survey;
