! Multiplies arrays of the extents that its arguments give: m, k, the rows of b, and n.
! Without n, b is a vector. Prints the sum of the result.
program routes
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  integer :: extents(4), i
  character(9) :: word

  extents = 1
  do i = 1, command_argument_count()
    call get_command_argument(i, word)
    read (word, *) extents(i)
  end do
  allocate (a(extents(1), extents(2)), b(extents(3), extents(4)), source=1d0)
  allocate (c(extents(1), extents(4)))
  if (command_argument_count() == 4) then
    c(:, :) = matmul(a, b)
    print '(i0)', nint(sum(c))
  else
    c(:, 1) = matmul(a, b(:, 1))
    print '(i0)', nint(sum(c(:, 1)))
  end if
end program
