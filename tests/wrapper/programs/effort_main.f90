! Calls `multiply` 100 times, on zeros, with the extents that the argument gives.
program effort
  implicit none
  integer(8) :: a(4000) = 0, b(4000) = 0, c(4000) = 0
  integer :: m, k, n, i
  character(40) :: extents
  call get_command_argument(1, extents)
  read (extents, *) m, k, n
  do i = 1, 100
    call multiply(c, a, b, m, k, n)
  end do
end
