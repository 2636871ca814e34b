! Every specific procedure of the module against plain loops, on numbers whose sums are exact.
module reference
  use testing
  implicit none
contains
  function batch(rows, cols, count, seed)
    integer, intent(in) :: rows, cols, count, seed
    complex(8) :: batch(rows, cols, count)
    batch = reshape(numbers(rows, cols*count, seed), shape(batch))
  end function

  ! An operand with one member serves them all.
  function loops(a, b, count) result(c)
    complex(8), intent(in) :: a(:, :, :), b(:, :, :)
    integer, intent(in) :: count
    complex(8) :: c(size(a, 1), size(b, 2), count)
    integer :: i, j, p
    do p = 1, count
      do j = 1, size(b, 2)
        do i = 1, size(a, 1)
          c(i, j, p) = sum(a(i, :, min(p, size(a, 3)))*b(:, j, min(p, size(b, 3))))
        end do
      end do
    end do
  end function

  function flipped(a)
    complex(8), intent(in) :: a(:, :, :)
    complex(8) :: flipped(size(a, 2), size(a, 1), size(a, 3))
    flipped = reshape(a, shape(flipped), order=[2, 1, 3])
  end function
end module

#define CHECK(condition) call require(condition, __LINE__)

#define ELEMENT real(4)
subroutine real4(m, k, n, p)
#include "arithmetic.inc"
#define ELEMENT real(8)
subroutine real8(m, k, n, p)
#include "arithmetic.inc"
#define ELEMENT complex(4)
subroutine complex4(m, k, n, p)
#include "arithmetic.inc"
#define ELEMENT complex(8)
subroutine complex8(m, k, n, p)
#include "arithmetic.inc"

! Each lies beside a number that the other format holds.
subroutine halves()
  use fmatmul
  use testing
  implicit none
  real(8) :: x(3, 1), ones(1, 3000), sum(1, 1)
  real(4) :: y(3, 1)
  x(:, 1) = [1 + 2d0**(-10), 1 + 2d0**(-12), 2d0**20]
  call to_host(to_device(x, fmatmul_bfloat16), y)
  CHECK(all(y(:, 1) == [1., 1., 2.**20]))
  call to_host(to_device(real(x, 4), storage=fmatmul_half), x)
  CHECK(all(x(:2, 1) == [1 + 2d0**(-10), 1d0]) .and. x(3, 1) > huge(x))
  ! A sum in half precision would stop at 2048.
  ones = 1
  call to_host(matmul(to_device(ones, fmatmul_half), transpose(to_device(ones, fmatmul_half))), sum)
  CHECK(sum(1, 1) == 3000)
end subroutine

program arithmetic
  use testing
  implicit none
  integer, parameter :: cases(4, 6) = reshape([3, 4, 5, 6,  17, 9, 11, 2,  2, 3, 2, 1, &
                                               2, 0, 3, 2,  0, 2, 3, 2,  2, 3, 4, 0], [4, 6])
  integer :: i
  do i = 1, size(cases, 2)
    call real4(cases(1, i), cases(2, i), cases(3, i), cases(4, i))
    call real8(cases(1, i), cases(2, i), cases(3, i), cases(4, i))
    call complex4(cases(1, i), cases(2, i), cases(3, i), cases(4, i))
    call complex8(cases(1, i), cases(2, i), cases(3, i), cases(4, i))
  end do
  call halves()
  call pass()
end program
