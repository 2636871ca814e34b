! Optimised, gfortran leaves no call of this one.
subroutine square(n, total)
  implicit none
  integer, intent(in) :: n
  real(8), intent(out) :: total
  real(8) :: a(n,n), v(n), r(n)
  a = 1; v = 2*n
  r = matmul(a, v)
  total = sum(r)
end subroutine
