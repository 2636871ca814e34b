! Every intrinsic that the module extends, as programs use it. Its code must not depend on USE_MODULE.
subroutine ordinary(a, b, c, z, x, r, s, t, extents)
  USE_MODULE
  implicit none
  real(8) :: a(:, :), b(:, :), x(:), r(3, 3), s(3, 3), t(3)
  real(8), allocatable :: c(:, :)
  complex(4) :: z(:, :)
  integer :: extents(2)
  integer, parameter :: unit(2, 2) = reshape([1, 2, 3, 4], [2, 2])
  integer, parameter :: folded(2, 2) = matmul(unit, transpose(unit)), sides(2) = shape(unit)
  complex, parameter :: minus_i = conjg((0, 1))

  c = matmul(a, b)
  c = c - 2*matmul(transpose(a), b)
  x = matmul(matrix_b=x, matrix_a=a)
  z = minus_i*matmul(conjg(transpose(z)), z)
  r = matmul(r, transpose(s))
  t = matmul(r, t)
  extents = shape(a) + sides + folded(:, 1)
end subroutine
