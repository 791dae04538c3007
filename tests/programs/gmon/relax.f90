! A module procedure and an external one, each with a known count.
module solver
  real(8), volatile :: sink = 0
contains
  subroutine relax()
    integer :: i
    do i = 1, 500000
      sink = sink + i
    end do
  end subroutine
end module

subroutine sweep()
  use solver
  integer :: i
  do i = 1, 25
    call relax()
  end do
end subroutine

program heat
  integer :: i
  do i = 1, 4
    call sweep()
  end do
end program
