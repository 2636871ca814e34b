! The largest eigenvalue of a matrix that stays on the device. Each step brings back one number.
!
!     fmatmul-gfortran -O2 power_iteration.f90 && ./a.out
program power_iteration
  use fmatmul
  implicit none
  integer, parameter :: n = 200
  real(8), parameter :: pi = acos(-1d0), exact = 1/(2*sin(pi/(4*n + 2)))**2
  real(8), allocatable :: a(:, :)
  real(8) :: x(n, 1), square(1, 1), norm, previous
  type(device_matrix) :: da, dx, dy
  integer :: i, j, step

  allocate (a(n, n))
  do concurrent(i=1:n, j=1:n)
    a(i, j) = min(i, j)
  end do
  x = 1
  norm = norm2(x)

  da = to_device(a)
  dx = to_device(x)
  do step = 1, 100
    call matmul_update(dy, da, dx, alpha=1/norm)  ! y = a x/|x|
    call to_host(matmul(transpose(dy), dy), square)
    dx = dy  ! copies no element
    previous = norm
    norm = sqrt(square(1, 1))
    if (abs(norm - previous) <= 1d-13*norm) exit
  end do

  if (is_on_gpu(da)) then
    print '(a, f0.6, a, i0, a)', 'the largest eigenvalue is ', norm, ', after ', step, ' steps on the GPU'
  else
    print '(a, f0.6, a, i0, a)', 'the largest eigenvalue is ', norm, ', after ', step, ' steps in host memory'
  end if
  if (.not. abs(norm - exact) <= 1d-11*exact) error stop 'that is wrong'
end program
