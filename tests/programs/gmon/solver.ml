(* Nearly all of the time goes to [step]. *)
let[@inline never] step seed =
  let value = ref seed in
  for i = 1 to 1_000_000 do
    value := ((!value * 31) + i) land 0xffffff
  done;
  !value

let () =
  let total = ref 0 in
  for i = 1 to 200 do
    total := !total + step i
  done;
  print_int !total
