! Times c = matmul(a, b) on 1,000 real(8) matrices of 256 a side, into a newly allocated result.
! It prints a row of a Markdown table, and fails if the median is over the target.
program batch
  use fmatmul
  implicit none
  integer, parameter :: n = 256, members = 1000, rounds = 7
  real(8), parameter :: worst_milliseconds = 100
  real(8), allocatable :: a(:,:,:), b(:,:,:), c(:,:,:)
  real(8) :: x(n,n), y(n,n), times(0:rounds), median
  integer(8) :: started, ended, rate
  integer :: i

  allocate(a(n,n,members), b(n,n,members))
  call random_number(x); call random_number(y)
  do i = 1, members
    a(:,:,i) = x - i / 2d3
    b(:,:,i) = y + i / 2d3
  end do
  do i = 0, rounds
    if (allocated(c)) deallocate(c)
    call system_clock(started, rate)
    c = matmul(a, b)
    call system_clock(ended)
    times(i) = 1d3 * (ended - started) / rate
  end do
  do i = 1, members
    if (.not. abs(c(7,9,i) - sum(a(7,:,i) * b(:,9,i))) < 1d-11) error stop 'a wrong product'
  end do
  median = minval(times(1:), mask=[(2 * count(times(1:) <= times(i)) > rounds, i = 1, rounds)])
  print '(a, f0.1, a)', '| the same, as `c = matmul(a, b)` into a new result | real(8) | ', median, ' | | |'
  if (median > worst_milliseconds) stop 1
end program
