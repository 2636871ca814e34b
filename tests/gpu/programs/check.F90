! Correctness cases for the GPU route, in all four types. Its arguments are a list of cases:
!   layouts M K N | statements M K N | precision N | exceptions N | modes N
! and, when flang built it:
!   updates M K N | update_flags N | late_infinity N
module real4_cases
#define ELEMENT real
#define CONJ(x) x
#define WP 4
#define OTHER integer(2)
#define NAME "real(4)"
#include "cases.inc"
end module

module real8_cases
#define ELEMENT real
#define CONJ(x) x
#define WP 8
#define OTHER real(4)
#define NAME "real(8)"
#include "cases.inc"
end module

module complex4_cases
#define ELEMENT complex
#define CONJ(x) conjg(x)
#define WP 4
#define OTHER real(4)
#define NAME "complex(4)"
#include "cases.inc"
end module

module complex8_cases
#define ELEMENT complex
#define CONJ(x) conjg(x)
#define WP 8
#define OTHER complex(4)
#define NAME "complex(8)"
#include "cases.inc"
end module

program check
  use reference, only: expect, fingerprint
  use real4_cases, only: run_real4 => run
  use real8_cases, only: run_real8 => run
  use complex4_cases, only: run_complex4 => run
  use complex8_cases, only: run_complex8 => run
  implicit none
  character(20) :: name
  integer :: next = 0, m, k, n

  do while (next < command_argument_count())
    name = argument()
    n = number()
    m = n; k = n
    if (name == 'layouts' .or. name == 'statements' .or. name == 'updates') then
      k = number(); n = number()
    end if
    call run_real4(name, m, k, n)
    call run_real8(name, m, k, n)
    call run_complex4(name, m, k, n)
    call run_complex8(name, m, k, n)
  end do
  call expect(next > 0, 'no case was named')
  print '(a, z16.16)', 'PASS ', fingerprint
contains
  character(20) function argument()
    next = next + 1
    call get_command_argument(next, argument)
  end function

  integer function number()
    character(20) :: text
    text = argument()
    read (text, *) number
  end function
end program
