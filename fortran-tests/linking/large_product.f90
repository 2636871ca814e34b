! A product that `auto` gives to a BLAS on up to two threads, on any CPU.
program large_product
  implicit none
  real(4), allocatable :: a(:,:)
  allocate(a(3000,3000))
  a = 2
  if (any(matmul(a, a) /= 12000)) error stop
  print '(a)', 'PASS'
end program
