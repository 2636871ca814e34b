! Times square products from pageable arrays to a newly allocated result.
!
! usage: bench CONTENDER... -- TYPE N... [TYPE N...]...
! Contenders are matmul, copy, xt and device (after copy); matmul/reused and copy/reused write to
! memory that is already resident, and update is c = c + matmul(a, b). Types are S, D, C and Z.
! Each line of output holds the type, n, the contender, and in milliseconds its first time and the
! median of the others.
module contest
  use, intrinsic :: iso_c_binding
  implicit none
  integer, parameter :: most_rounds = 2001

  abstract interface
    subroutine offload(letter, n, c, a, b) bind(c)
      import
      character(kind=c_char), value :: letter
      integer(c_int), value :: n
      type(*) :: c(*), a(*), b(*)
    end subroutine
  end interface
  procedure(offload), bind(c) :: copy_cublas_copy, cublas_xt
  interface
    subroutine on_device_only(letter, n) bind(c)
      import
      character(kind=c_char), value :: letter
      integer(c_int), value :: n
    end subroutine
  end interface

contains

  real(8) function seconds()
    integer(8) :: ticks, rate
    call system_clock(ticks, rate)
    seconds = real(ticks, 8) / rate
  end function

  ! After the first call: five calls and 0.2 s, or as many calls as start within 2 s.
  logical function wants_more(times)
    real(8), intent(in) :: times(:)
    wants_more = size(times) < most_rounds .and. sum(times(2:)) < merge(2d0, 0.2d0, size(times) < 6)
  end function

  subroutine report(type_name, n, contender, times)
    character(*), intent(in) :: type_name, contender
    integer, intent(in) :: n
    real(8), intent(in) :: times(:)
    real(8) :: median
    integer :: i
    median = minval(times(2:), mask=[(2 * count(times(2:) <= times(i)) >= size(times) - 1, i = 2, size(times))])
    print '(a, 1x, i0, 1x, a, 2f14.5)', type_name, n, trim(contender), 1000 * times(1), 1000 * median
    flush (6)
  end subroutine
end module

module real4_timing
#define ELEMENT real
#define WP 4
#define NAME "real(4)"
#define LETTER "S"
#include "timing.inc"
end module

module real8_timing
#define ELEMENT real
#define WP 8
#define NAME "real(8)"
#define LETTER "D"
#include "timing.inc"
end module

module complex4_timing
#define ELEMENT complex
#define WP 4
#define NAME "complex(4)"
#define LETTER "C"
#include "timing.inc"
end module

module complex8_timing
#define ELEMENT complex
#define WP 8
#define NAME "complex(8)"
#define LETTER "Z"
#include "timing.inc"
end module

program bench
  use real4_timing, only: time_s => time_all
  use real8_timing, only: time_d => time_all
  use complex4_timing, only: time_c => time_all
  use complex8_timing, only: time_z => time_all
  implicit none
  character(16), allocatable :: arguments(:)
  character :: letter = 'D'
  integer :: i, n, divider, status

  allocate(arguments(command_argument_count()))
  do i = 1, size(arguments)
    call get_command_argument(i, arguments(i))
  end do
  divider = findloc(arguments, '--', 1)
  if (divider < 2) error stop 'usage: bench CONTENDER... -- TYPE N...'
  do i = divider + 1, size(arguments)
    read (arguments(i), '(i16)', iostat=status) n
    if (status /= 0) then
      letter = arguments(i)
      cycle
    end if
    select case (letter)
    case ('S'); call time_s(n, arguments(:divider-1))
    case ('D'); call time_d(n, arguments(:divider-1))
    case ('C'); call time_c(n, arguments(:divider-1))
    case ('Z'); call time_z(n, arguments(:divider-1))
    case default; error stop 'the types are S, D, C and Z'
    end select
  end do
end program
