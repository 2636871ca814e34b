! A constant 4x4 of 4-byte elements times any number of columns, which GCC takes two at a time.
! Only the last product is too long to stay inline.
module statements
contains
  subroutine multiply(c, a, b, ic, ia, ib, n)
    real :: c(4, n), a(4, 4), b(4, n)
    integer :: ic(4, n), ia(4, 4), ib(4, n)
    c = matmul(a, b)
    if (n < 100) ic = matmul(ia, ib)
  end subroutine
end module

program four_rows
  use statements
  use ieee_arithmetic
  implicit none
  integer, parameter :: LONGEST = 9000
  real :: a(4, 4), b(4, LONGEST), c(4, LONGEST)
  integer :: ia(4, 4), ib(4, LONGEST), ic(4, LONGEST), wanted(4, LONGEST), i, j, n
  logical :: flags(size(ieee_all))
  ia = reshape([(mod(i*i, 11) - 5, i = 1, 16)], [4, 4])
  do j = 1, LONGEST
    ib(:, j) = [(mod(i*j + j/7, 13) - 6, i = 1, 4)]
    wanted(:, j) = [(sum(ia(i, :)*ib(:, j)), i = 1, 4)]
  end do
  a = ia
  do i = 0, 41
    n = merge(i, LONGEST, i <= 40)
    b = ieee_value(1.0, ieee_signaling_nan)
    b(:, :n) = ib(:, :n)
    c = 999; ic = 999
    call ieee_set_flag(ieee_all, .false.)
    call multiply(c, a, b, ic, ia, ib, n)
    call ieee_get_flag(ieee_all, flags)
    if (any(flags)) error stop 'a false flag'
    if (any(c(:, :n) /= wanted(:, :n)) .or. any(c(:, n + 1:) /= 999)) error stop 'wrong reals'
    if (n == LONGEST) exit
    if (any(ic(:, :n) /= wanted(:, :n)) .or. any(ic(:, n + 1:) /= 999)) error stop 'wrong integers'
  end do
  print '(a)', 'PASS'
end program
