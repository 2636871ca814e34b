! One statement on arrays of the type ELEMENT, for effort_main.f90.
subroutine multiply(c, a, b, m, k, n)
  integer :: m, k, n
#ifdef TRANSPOSED
  ELEMENT :: a(k, m), b(k, n), c(m, n)
  c = matmul(transpose(a), b)
#else
  ELEMENT :: a(m, k), b(k, n), c(m, n)
  c = matmul(a, b)
#endif
end
