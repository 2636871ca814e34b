! Prints 128000, then each argument in brackets.
program main
  implicit none
  character(40) :: word
  real(8) :: total
  integer :: i
  call square(40, total)
  print '(i0)', nint(total)
  do i = 1, command_argument_count()
    call get_command_argument(i, word)
    print '(3a)', '[', trim(word), ']'
  end do
end program
