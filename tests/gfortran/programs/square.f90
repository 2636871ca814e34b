! One product that gfortran leaves to a library.
subroutine square(n, total)
  implicit none
  integer, intent(in) :: n
  real(8), intent(out) :: total
  real(8), allocatable :: a(:,:), b(:,:)
  allocate(a(abs(n), abs(n)), b(abs(n), abs(n)))
  a = 1; b = 2
  if (n < 0) b = b(2:,:)
  total = sum(matmul(a, b))
end subroutine
