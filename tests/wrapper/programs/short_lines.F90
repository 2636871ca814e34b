! Every real matrix whose columns two registers hold, with a vector: exact results, no stray store and no false flag.
! KIND is the type's, and BYTES the longest column's. Only the first product reaches the library.
module statements
contains
  subroutine assumed(form, y, a, x, d)
    integer, intent(in) :: form
    real(KIND), intent(inout) :: y(:)
    real(KIND), intent(in) :: a(:,:), x(:), d(:)
    select case (form)
    case (1); y = matmul(a, x)
    case (2); y = 2*d - 3*matmul(a, x)
    case (3); y = y + matmul(x, transpose(a))
    case (4); y = matmul(x, a)
    case (5); y = 2*d - 3*matmul(transpose(a), x)
    case (6); y = y + matmul(x, a)
    case (7); y = matmul(a, y)
    end select
  end subroutine

  subroutine explicit(form, y, a, x, rows, columns)
    integer, intent(in) :: form, rows, columns
    real(KIND), intent(inout) :: y(*)
    real(KIND), intent(in) :: a(rows, columns), x(*)
    if (form == 1) y(:rows) = matmul(a, x(:columns))
    if (form == 4) y(:columns) = matmul(x(:rows), a)
  end subroutine
end module

program short_lines
  use statements
  use, intrinsic :: ieee_arithmetic
  implicit none
  integer :: rows, columns, form
  call check(1, BYTES/KIND + 1, 16, .false.)
  do rows = 16/KIND, BYTES/KIND; do columns = 1, 16; do form = 1, 7
    if (form < 7 .or. rows == columns) call check(form, rows, columns, .false.)
    if (form == 1 .or. form == 4) call check(form, rows, columns, .true.)
  end do; end do; end do
contains
  subroutine check(form, rows, columns, is_explicit)
    integer, intent(in) :: form, rows, columns
    logical, intent(in) :: is_explicit
    real(KIND) :: a(-9:50, 20), x(-9:50), y(-9:50), d(50), wanted(-9:50), sums(50)
    integer :: i, j, m, k, turn
    logical :: has_dots, raised(3)
    has_dots = form >= 4 .and. form <= 6
    m = merge(columns, rows, has_dots); k = merge(rows, columns, has_dots)
    a = ieee_value(0.0, ieee_quiet_nan); x = a(:,1)
    a(1:rows, :columns) = reshape([(mod(i, 11) + 1, i = 1, rows*columns)], [rows, columns])
    x(1:k) = [(mod(i, 7) + 1, i = 1, k)]
    d = [(i, i = 1, 50)]
    ! In the later turns, a cleared lane would multiply an infinity by zero.
    do turn = 0, merge(0, rows, rows*KIND > BYTES)
      if (turn > 0) a(turn, 1) = ieee_value(0.0, ieee_positive_inf)
      if (turn > 0) x(min(turn, k)) = a(turn, 1)
      if (has_dots) sums(:m) = [(sum(a(1:rows, j)*x(1:k)), j = 1, m)]
      if (.not. has_dots) sums(:m) = [(sum(a(i, :columns)*x(1:k)), i = 1, m)]
      y = -7
      if (form == 7) y(1:k) = x(1:k)
      wanted = y; wanted(1:m) = sums(:m)
      if (form == 2 .or. form == 5) wanted(1:m) = 2*d(:m) - 3*sums(:m)
      if (form == 3 .or. form == 6) wanted(1:m) = sums(:m) - 7
      call ieee_set_flag(ieee_usual, .false.)
      if (is_explicit) call explicit(form, y(1:), a(1:rows, :columns), x(1:), rows, columns)
      if (.not. is_explicit) call assumed(form, y(1:m), a(1:rows, :columns), x(1:k), d(:m))
      call ieee_get_flag(ieee_usual, raised)
      if (any(y /= wanted)) error stop 'wrong result'
      if (any(raised)) error stop 'false flag'
      if (turn > 0) a(turn, 1) = 1
      if (turn > 0) x(min(turn, k)) = 1
    end do
  end subroutine
end program
