! The program that multiplies every pair of types is put together by tests/support/pairs.rs: this file, then
! operands.inc for each type, pair.inc for each pair, and a main program that calls the pairs for each trial.
!
! With no argument it checks products of whole numbers. With one it prints digests of products of random numbers.
#include "testing.h"
#define IS_INTEGER 1
#define IS_UNSIGNED 2
#define IS_REAL 3
#define IS_COMPLEX 4
#define IS_LOGICAL 5

module trial
  use testing
  implicit none
  integer, parameter :: whole = 1, block = 2, alternate = 3, reversed = 4
  integer, parameter :: trial_count = 7
  ! m, k, n and the layouts of the two operands.
  integer, parameter :: trials(5, trial_count) = reshape([ &
    11, 13, 9, whole, whole,   11, 13, 9, block, block,   11, 13, 9, reversed, reversed, &
    11, 13, 9, alternate, whole,   11, 13, 9, whole, alternate,   5, 1, 6, block, whole, &
    67, 70, 65, whole, whole], [5, trial_count])
  integer :: current, m, k, n, x_layout, y_layout
  logical :: digesting
  character(:), allocatable :: pair
  complex(8), allocatable :: expected(:,:)
contains
  subroutine begin_trial(index)
    integer, intent(in) :: index
    current = index
    m = trials(1, index); k = trials(2, index); n = trials(3, index)
    x_layout = trials(4, index); y_layout = trials(5, index)
    digesting = command_argument_count() > 0
  end subroutine

  subroutine begin_pair(name, x, y)
    character(*), intent(in) :: name
    complex(8), intent(in) :: x(:,:), y(:,:)
    integer :: j
    pair = name
    if (allocated(expected)) deallocate(expected)
    allocate(expected(m,n))
    do j = 1, n
      expected(:,j) = applied(x, y(:,j))
    end do
  end subroutine

  function operand_values(rows, columns, seed) result(values)
    integer, intent(in) :: rows, columns, seed
    complex(8), allocatable :: values(:,:)
    values = numbers(rows, columns, seed)
    if (digesting) values = 9*values + numbers(rows, columns, seed + 2)/0.37d0 + numbers(rows, columns, seed + 4)/7d0
  end function

  subroutine report(form, is_right)
    character(*), intent(in) :: form
    logical, intent(in) :: is_right
    if (.not. is_right) print *, pair, ', ', form, ', trial', current
    REQUIRE(is_right)
  end subroutine

  ! Kind 10 fills 10 bytes of every 16.
  subroutine print_digest(form, bytes, kind)
    character(*), intent(in) :: form
    integer(1), intent(in) :: bytes(:)
    integer, intent(in) :: kind
    integer(8) :: digest
    integer :: i
    digest = 0
    do i = 1, size(bytes)
      if (kind /= 10 .or. mod(i - 1, 16) < 10) digest = modulo(digest*257 + bytes(i), 1000000000000037_8)
    end do
    print '(a, ", ", a, ", trial ", i0, ": ", i0)', pair, form, current, digest
  end subroutine
end module
