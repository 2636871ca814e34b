! Times one pair of types for the driver. It answers each line of standard input with one line:
!   cell FORM LAYOUT VALUES M K N   makes the operands
!   time SECONDS                    the best time of one statement, after about that long
!   check                           whether the result is right

! The values of X_CATEGORY, Y_CATEGORY and C_CATEGORY.
#define IS_INTEGER 1
#define IS_REAL 2
#define IS_COMPLEX 3
#define IS_LOGICAL 4

! Debian's flang cannot link ABS of a complex(16).
#if C_CATEGORY == IS_COMPLEX
#define MAGNITUDE(z) (abs(real(z)) + abs(aimag(z)))
#else
#define MAGNITUDE(x) abs(x)
#endif

module basics
  use, intrinsic :: iso_c_binding
  implicit none
  integer(8) :: state
  interface
    real(c_double) function best_time(repeat, batch, allowed) bind(c)
      import
      type(c_funptr), value :: repeat
      integer(c_int) :: batch
      real(c_double), value :: allowed
    end function
  end interface
contains
  ! Xorshift, so that every contender gets the same data.
  integer(8) function bits()
    state = ieor(state, ishft(state, 13))
    state = ieor(state, ishft(state, -7))
    state = ieor(state, ishft(state, 17))
    bits = state
  end function

  real(8) function uniform()
    uniform = bits()*2d0**(-63)
  end function

  ! Every contender gets the same addresses within a page, aligned to 16 bytes only, as by malloc.
  type(c_ptr) function placed(memory, bytes, slot)
    integer(1), allocatable, target, intent(out) :: memory(:)
    integer(8), intent(in) :: bytes
    integer, intent(in) :: slot
    allocate(memory(bytes + 4096))
    placed = c_loc(memory(1 + modulo(16 + 1344*slot - transfer(c_loc(memory), 0_8), 4096_8)))
  end function
end module

module first
#define ELEMENT X_TYPE
#define CATEGORY X_CATEGORY
#include "operand.inc"
end module
#undef ELEMENT
#undef CATEGORY

module second
#define ELEMENT Y_TYPE
#define CATEGORY Y_CATEGORY
#include "operand.inc"
end module

module products
  use basics
  use first, only: prepare_a => prepare, a => matrix, a_records => records
  use second, only: prepare_b => prepare, b => matrix, b_records => records
  implicit none
  interface
    subroutine plain(c, a, b)
      C_TYPE, intent(out) :: c(:,:)
      X_TYPE, intent(in) :: a(:,:)
      Y_TYPE, intent(in) :: b(:,:)
    end subroutine
    subroutine matrix_vector(c, a, b)
      C_TYPE, intent(out) :: c(:)
      X_TYPE, intent(in) :: a(:,:)
      Y_TYPE, intent(in) :: b(:)
    end subroutine
    subroutine vector_matrix(c, a, b)
      C_TYPE, intent(out) :: c(:)
      X_TYPE, intent(in) :: a(:)
      Y_TYPE, intent(in) :: b(:,:)
    end subroutine
  end interface
  procedure(plain) :: first_transposed, second_transposed

  C_TYPE, pointer :: c(:,:)
  integer(1), allocatable, target :: memory(:)
  character(16) :: form, layout, values
  integer :: m, k, n, batch
contains
  subroutine prepare()
    C_TYPE :: sample
    state = 88172645463325252_8
    call prepare_a(merge(k, m, form == 'tn'), merge(m, k, form == 'tn'), k, layout, values, 0)
    call prepare_b(merge(n, k, form == 'nt'), merge(k, n, form == 'nt'), k, layout, values, 1)
    call c_f_pointer(placed(memory, storage_size(sample)/8_8*m*n, 2), c, [m, n])
    memory = 85
    batch = 1
  end subroutine

  subroutine repeat(count) bind(c, name='repeat_product')
    integer(c_int), value :: count
    integer :: i
    if (layout == 'component') then
      do i = 1, count; call plain(c, a_records%value, b_records%value); end do
      return
    end if
    select case (form)
    case ('nn'); do i = 1, count; call plain(c, a, b); end do
    case ('tn'); do i = 1, count; call first_transposed(c, a, b); end do
    case ('nt'); do i = 1, count; call second_transposed(c, a, b); end do
    case ('mv'); do i = 1, count; call matrix_vector(c(:,1), a, b(:,1)); end do
    case ('vm'); do i = 1, count; call vector_matrix(c(1,:), a(1,:), b); end do
    end select
  end subroutine

  ! Compares the last element and up to 200 others, spread at random, with plain sums.
  logical function is_right()
    integer :: sample
    is_right = is_right_at(m, n)
    do sample = 1, min(200, 4*m*n)
      if (.not. is_right_at(1 + int(modulo(bits(), int(m,8))), 1 + int(modulo(bits(), int(n,8))))) is_right = .false.
    end do
  end function

  logical function is_right_at(i, j)
    integer, intent(in) :: i, j
    C_TYPE :: row(k), column(k)
    if (form == 'tn') then; row = a(:,i); else; row = a(i,:); end if
    if (form == 'nt') then; column = b(j,:); else; column = b(:,j); end if
#if C_CATEGORY == IS_LOGICAL
    is_right_at = c(i,j) .eqv. any(row .and. column)
#elif C_CATEGORY == IS_INTEGER
    is_right_at = c(i,j) == sum(row*column)
#else
    ! Not SUM, which loses digits of a complex(16) in flang 19.
    block
      C_TYPE :: total
      integer :: p
      total = 0
      do p = 1, k
        total = total + row(p)*column(p)
      end do
      is_right_at = MAGNITUDE(c(i,j) - total) &
        <= (k + 4)*epsilon(real(1, kind(c)))*sum(MAGNITUDE(row)*MAGNITUDE(column))
    end block
#endif
  end function
end module

program worker
  use products
  use, intrinsic :: iso_fortran_env, only: output_unit
  implicit none
  character(200) :: line
  character(16) :: request
  integer :: status
  real(8) :: seconds

  do
    read (*, '(a)', iostat=status) line
    if (status /= 0) exit
    read (line, *) request
    select case (request)
    case ('cell')
      read (line, *) request, form, layout, values, m, k, n
      call prepare()
      print '(a)', 'ready'
    case ('time')
      read (line, *) request, seconds
      seconds = best_time(c_funloc(repeat), batch, seconds)
      print '(es14.6)', seconds
    case ('check')
      print '(a)', merge('right', 'wrong', is_right())
    end select
    flush (output_unit)
  end do
end program
