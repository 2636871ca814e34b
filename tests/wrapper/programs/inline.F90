! Every shape that can stay inline: exact results, no stray store and no false flag. ELEMENT is the type, and
! COST divides the limits. With an argument the arrays are strided, and only the first shape reaches the library.
module statements
contains
  subroutine multiply(form, c, a, b)
    character(2), intent(in) :: form
    ELEMENT, intent(inout) :: c(:,:)
    ELEMENT, intent(in) :: a(:,:), b(:,:)
    select case (form)
    case ('nn'); c = matmul(a, b)
    case ('tn'); c = matmul(transpose(a), b)
    case ('nt'); c = matmul(a, transpose(b))
    case ('mv'); c(:,1) = matmul(a, b(:,1))
    case ('vm'); c(1,:) = matmul(a(1,:), b)
    end select
  end subroutine
end module

program inline
  use statements
  use, intrinsic :: ieee_arithmetic
  implicit none
  integer :: m, k, n, step
  call check('nn', 9, 9, 9, 1)
  step = 1 + command_argument_count()
  do m = 1, 9; do k = 1, 9; do n = 1, 9
    if (m*k*n <= 32/COST) call check('nn', m, k, n, step)
    if (m*k*n <= 32/COST) call check('nt', m, k, n, step)
    if (m*k*n <= 45/COST) call check('tn', m, k, n, step)
    if (m*k*n <= 64/COST .and. n == 1) call check('mv', m, k, n, step)
    if (m*k*n <= 64/COST .and. m == 1) call check('vm', m, k, n, step)
  end do; end do; end do
contains
  subroutine check(form, m, k, n, step)
    character(2), intent(in) :: form
    integer, intent(in) :: m, k, n, step
    ELEMENT :: a(m,k), b(k,n), x(20,20), y(20,20), c(20,20), wanted(20,20)
    integer :: i, j, rows(2), columns(2)
    logical :: raised(3)
    complex :: infinite
    infinite = cmplx(ieee_value(0.0, ieee_positive_inf), 1)
    a = reshape([(cmplx(i, mod(i, 3) + 1), i = 1, m*k)], [m, k])
    b = reshape([(cmplx(mod(i, 7) + 1, i), i = 1, k*n)], [k, n])
    wanted = -7
    do j = 1, n; do i = 1, m
      wanted(1 + step*(i - 1), j) = sum(a(i,:)*b(:,j))
    end do; end do
    rows = step*[merge(k, m, form == 'tn'), merge(n, k, form == 'nt')]
    columns = [merge(m, k, form == 'tn'), merge(k, n, form == 'nt')]
    x = ieee_value(0.0, ieee_quiet_nan); y = x; c = -7
    associate (xs => x(:rows(1):step, :columns(1)), ys => y(:rows(2):step, :columns(2)), cs => c(:step*m:step, :n))
      if (form == 'tn') then; xs = transpose(a); else; xs = a; end if
      if (form == 'nt') then; ys = transpose(b); else; ys = b; end if
      call multiply(form, cs, xs, ys)
      if (any(c /= wanted)) error stop 'wrong result'
      ! A spare lane would multiply this by zero.
      do i = 1, 2
        x(1,1) = merge(infinite, (1, 1.0), i == 1)
        y(1,1) = merge(infinite, (1, 1.0), i == 2)
        call ieee_set_flag(ieee_usual, .false.)
        call multiply(form, cs, xs, ys)
        call ieee_get_flag(ieee_usual, raised)
        if (any(raised) .or. real(c(1,1)) < huge(0.0)) error stop 'false flag'
      end do
    end associate
  end subroutine
end program
