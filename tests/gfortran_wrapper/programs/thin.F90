! Products of the type ELEMENT, of every shape from the first extents m,k,n to the second, in each form and with
! strides. Each array is a block of its own, so that valgrind sees any read beyond it.
module statements
contains
  subroutine multiply(form, c, a, b)
    character(2) :: form
    ELEMENT :: c(:, :), a(:, :), b(:, :)
    ELEMENT, allocatable :: grown(:, :)
    select case (form)
    case ('nn'); c = matmul(a, b)
    case ('tn'); grown = matmul(transpose(a), b); c = grown
    case ('mv'); c(:, 1) = matmul(a, b(:, 1))
    case ('vm'); c(1, :) = matmul(a(:, 1), b)
    end select
  end subroutine
end module

program thin
  use ieee_arithmetic
  use statements
  implicit none
  integer :: low(3), high(3), m, k, n, step
  character(40) :: words
  call get_command_argument(1, words)
  read (words, *) low, high
  do m = low(1), high(1); do k = low(2), high(2); do n = low(3), high(3); do step = 1, 2
    call check('nn')
    call check('tn')
    if (n == 1) call check('mv')
    if (m == 1) call check('vm')
  end do; end do; end do; end do
  print '(a)', 'PASS'
contains
  subroutine check(form)
    character(2) :: form
    ELEMENT, allocatable :: x(:, :), y(:, :), a(:, :), b(:, :), c(:, :), wanted(:, :)
    logical :: flags(3)
    integer :: i, j
    call draw(x, m, k); call draw(y, k, n); call draw(c, step*m, n)
    if (form == 'tn' .or. form == 'vm') then
      call draw(a, step*k, m); a(::step, :) = transpose(x)
    else
      call draw(a, step*m, k); a(::step, :) = x
    end if
    call draw(b, step*k, n); b(::step, :) = y
    wanted = c
#ifdef LOGICALS
    do j = 1, n; do i = 1, m; wanted(step*(i - 1) + 1, j) = any(x(i, :) .and. y(:, j)); end do; end do
    call set_upper_bytes(a, size(a)); call set_upper_bytes(b, size(b))
    call multiply(form, c(::step, :), a(::step, :), b(::step, :))
    if (any(transfer(c, [0_1]) /= transfer(wanted, [0_1]))) error stop 'wrong result'
#else
    do j = 1, n; do i = 1, m; wanted(step*(i - 1) + 1, j) = sum(x(i, :)*y(:, j)); end do; end do
    call multiply(form, c(::step, :), a(::step, :), b(::step, :))
    if (any(c /= wanted)) error stop 'wrong result'
#endif
#ifdef REALS
    do i = 1, 2
      a = merge(1.0, ieee_value(1.0, ieee_positive_inf), i == 1)
      b = merge(1.0, ieee_value(1.0, ieee_positive_inf), i == 2)
      call ieee_set_flag(ieee_all, .false.)
      call multiply(form, c(::step, :), a(::step, :), b(::step, :))
      call ieee_get_flag(ieee_usual, flags)
      if (any(flags)) error stop 'false flag'
    end do
    a = -1; b = 0
    call multiply(form, c(::step, :), a(::step, :), b(::step, :))
    if (any(ieee_is_negative(c(::step, :)))) error stop 'negative zero'
#endif
  end subroutine

  subroutine draw(array, rows, columns)
    ELEMENT, allocatable :: array(:, :)
    integer :: rows, columns
    real :: parts(rows, columns, 2), share
    call random_number(parts)
    call random_number(share)
#if defined LOGICALS
    array = parts(:, :, 1) < share**2
#elif defined INTEGERS
    array = int(-huge(array)*(0.5d0 - parts(:, :, 1)), kind(array))
#else
    array = cmplx(int(9*parts(:, :, 1)) - 4, int(9*parts(:, :, 2)) - 4)
#endif
  end subroutine

#ifdef LOGICALS
  ! They must not make an element true.
  subroutine set_upper_bytes(array, count)
    use iso_c_binding
    ELEMENT, target :: array(*)
    integer :: count
    integer(1), pointer :: bytes(:, :)
    call c_f_pointer(c_loc(array), bytes, [storage_size(array)/8, count])
    bytes(2:, :) = -1
  end subroutine
#endif
end program
