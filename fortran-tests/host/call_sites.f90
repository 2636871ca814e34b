! Products at known lines, for gfortran: its calls carry no file or line.
module algebra
  implicit none
contains
  subroutine in_module(a, c)
    real(8) :: a(:,:), c(:,:)
    c = matmul(a, a) ! twice
    a = c / size(a, 1)
    c = matmul(a, a) ! twice
  end subroutine
end module

subroutine outside(n) bind(c, name='square')
  use algebra
  implicit none
  integer, value :: n
  real(8) :: a(n,n), c(n,n)
  integer :: i
  a = 1
  do i = 1, 2
    call in_module(a, c)
  end do
  a = matmul(c, c) ! once
  if (any(a /= real(n, 8)**3)) error stop 'wrong product'
end subroutine
