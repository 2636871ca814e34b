! A product of matrices that are stored in 16 bits and summed in single precision, on tensor cores if there are any.
!
!     fmatmul-gfortran -O2 half_precision.f90 && ./a.out
program half_precision
  use fmatmul
  implicit none
  integer, parameter :: n = 192
  real(4), allocatable :: a(:, :), b(:, :), single(:, :)

  allocate (a(n, n), b(n, n))
  call random_number(a)
  call random_number(b)
  single = matmul(a, b)

  call compare('IEEE half', fmatmul_half, rounding=2.0**(-11))
  call compare('bfloat16', fmatmul_bfloat16, rounding=2.0**(-8))
contains
  subroutine compare(name, storage, rounding)
    character(*), intent(in) :: name
    integer(4), intent(in) :: storage
    real, intent(in) :: rounding
    type(device_matrix) :: dc
    real(4), allocatable :: c(:, :)
    real(4) :: error

    dc = matmul(to_device(a, storage), to_device(b, storage))
    allocate (c(n, n))
    call to_host(dc, c)

    error = maxval(abs(c - single)/single)
    print '(4a, es7.1)', name, ' ', trim(merge('on the GPU    ', 'in host memory', is_on_gpu(dc))), &
      ': the largest relative error is ', error
    ! Both operands and the result were rounded, and no term cancels another.
    if (.not. (rounding/8 < error .and. error < 3*rounding)) error stop 'that is wrong'
  end subroutine
end program
