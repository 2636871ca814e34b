! Squares a matrix whose extent is the first argument. With a second, the first factor is transposed.
program square
  implicit none
  real(4), allocatable :: a(:,:)
  character(8) :: argument
  integer :: n
  call get_command_argument(1, argument)
  read (argument, *) n
  allocate(a(n,n), source=2.0)
  if (command_argument_count() == 1) then
    if (any(matmul(a, a) /= 4 * n)) error stop
  else
    if (any(matmul(transpose(a), a) /= 4 * n)) error stop
  end if
  print '(a)', 'PASS'
end program
