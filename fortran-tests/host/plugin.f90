! A shared library for plugin_host.c.
subroutine square(n) bind(c)
  implicit none
  integer, value :: n
  real(8), allocatable :: a(:,:), c(:,:)
  allocate(a(n,n), source=2d0)
  c = matmul(a, a)
  if (any(c /= 4 * n)) error stop 'wrong product'
end subroutine

subroutine square_in_region(n) bind(c)
  implicit none
  integer, value :: n
  interface
    subroutine square(n) bind(c)
      integer, value :: n
    end subroutine
  end interface
  !$omp parallel num_threads(2)
  call square(n)
  !$omp end parallel
end subroutine
