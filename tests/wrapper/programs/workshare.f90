! Products in WORKSHARE, between statements that the threads still share. Each result is checked
! against the same statements run by one thread.
module steps
  implicit none
contains
  subroutine orphaned(c, a, b)
    real(8), intent(inout) :: c(:, :)
    real(8), intent(in) :: a(:, :), b(:, :)
    !$omp workshare
    c = c + 1
    c = abs(matmul(a, b)) - c
    !$omp end workshare nowait
    !$omp barrier
  end
end module

program workshare
  use steps
  implicit none
  integer, parameter :: n = 12
  real(8) :: a(n, n), b(n, n), c(n, n, 8, 2), small(3, 3, 3, 2), total(2)
  integer :: i, j, run, threads

  a = reshape([(mod(i * i, 7) - 3, i = 1, n * n)], [n, n])
  b = transpose(a) + 1
  do run = 1, 2
    threads = merge(1, 3, run == 1)
    c(:, :, :, run) = 1
    small(:, :, :, run) = spread(a(:3, :3), 3, 3)
    !$omp parallel num_threads(threads)
    !$omp workshare
    c(:, :, 1, run) = a + b
    c(:, :, 2, run) = c(:, :, 1, run) + matmul(transpose(a), b)
    c(:, :, 3, run) = c(:, :, 2, run) * 2
    c(:, :, 4, run) = c(:, :, 3, run) * matmul(a, b) + spread(a(:, 1), 2, n)
    forall (j = 1:n) c(:, j, 5, run) = matmul(a, b(:, j))
    where (a > 0) c(:, :, 6, run) = matmul(a, c(:, :, 5, run))
    c(:, :, 7, run) = c(:, :, 6, run) - spread(b(:, 2), 1, n)
    total(run) = sum(matmul(a, c(:, :, 7, run)))
    small(:, :, 1, run) = small(:, :, 1, run) * matmul(small(:, :, 2, run), b(:3, :3))
    forall (j = 1:3) small(:, j, 3, run) = matmul(a(:3, :3), b(:3, j))
    !$omp end workshare
    call orphaned(c(:, :, 8, run), a, b)
    !$omp end parallel
  end do
  if (any(c(:, :, :, 1) /= c(:, :, :, 2)) .or. total(1) /= total(2)) error stop 'large'
  if (any(small(:, :, :, 1) /= small(:, :, :, 2))) error stop 'small'
  if (c(2, 3, 5, 2) /= sum(a(2, :) * b(:, 3))) error stop 'value'
end
