! It reaches the module only through another.
program main
  use layer
  implicit none
  real(8) :: a(2, 2, 3)
  a = 1
  call to_host(squared(to_device(matmul(a, a))), a)
  print '(i0)', nint(sum(a))
end program
