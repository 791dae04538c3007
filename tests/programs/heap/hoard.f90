subroutine hoard()
  character, pointer :: block(:)
  do i = 1, 10
    allocate (block(1000))
  end do
end subroutine

program main
  call hoard()
end program
