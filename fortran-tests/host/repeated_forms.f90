! Repeats small products of each form on inexact data, and prints the bits of the last results.
program repeated_forms
  implicit none
  real(8), allocatable :: a(:,:), b(:,:), c(:,:), d(:,:), long(:,:), v(:), w(:), x(:), y(:), z(:)
  integer :: i, j
  a = reshape([(1d0 / i, i = 3, 17 * 19 + 2)], [17, 19])
  b = reshape([(1d0 / i, i = 7, 19 * 13 + 6)], [19, 13])
  long = reshape([(1d0 / i, i = 1, 1000 * 3)], [1000, 3])
  v = a(1,:); w = a(1,:3)
  do j = 1, 1000
    c = matmul(a, b)
    d = matmul(transpose(b), b)
    x = matmul(a, v)
    y = matmul(v, b)
    z = matmul(long, w)
  end do
  print '(z16)', c, d, x, y, z
end program
