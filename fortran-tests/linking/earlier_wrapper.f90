! earlier_wrapper.ll is this file as the wrapper of commit 241eb04 compiled it, with -O1 -S -emit-llvm. Never renew it.
! It calls fmatmul_assign plainly, with each transpose, and with a result that overlaps an operand.
subroutine products(a, b, c, d, e) bind(c)
  implicit none
  real(8) :: a(20,20), b(20,20), c(20,20), d(20,20), e(20,20)
  c = matmul(a, b)
  d = matmul(transpose(a), b)
  e = matmul(a, transpose(b))
  a = matmul(a, b)
end subroutine
