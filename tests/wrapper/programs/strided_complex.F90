! Small complex products of sections with gaps, of kind KIND. The gaps hold signalling NaNs.
! Only the last product is too large to stay inline.
module statements
  integer, parameter :: FORMS = 7
contains
  subroutine multiply(form, c, a, b, at, bt)
    integer :: form
    complex(KIND) :: c(:,:), a(:,:), b(:,:), at(:,:), bt(:,:)
    select case (form)
    case (1); c = matmul(a, b)
    case (2); c = matmul(conjg(transpose(at)), b)
    case (3); c = matmul(a, conjg(transpose(bt)))
    case (4); c = matmul(conjg(a), conjg(b))
    case (5); c = c - (2, 1)*matmul(transpose(at), b)
    case (6); c(:, 1) = c(:, 1) + matmul(a, b(:, 1))
    case (7); c(1, :) = matmul(conjg(a(1, :)), b)
    end select
  end subroutine
end module

program strided_complex
  use statements
  use ieee_arithmetic
  implicit none
  complex(KIND), dimension(24, 12) :: a, b, at, bt, c, wanted
  complex(KIND) :: x(12), y(12)
  real(KIND) :: gap
  logical :: flags(size(ieee_all))
  integer :: form, i, j, m, k, n
  gap = ieee_value(gap, ieee_signaling_nan)
  a = cmplx(gap, gap, KIND)
  b = a; at = a; bt = a
  a(::2, :) = reshape([(cmplx(mod(i*i, 7) - 3, mod(i, 5) - 2), i = 1, 144)], [12, 12])
  b(::2, :) = reshape([(cmplx(mod(i, 11) - 5, mod(i*i, 13) - 6), i = 1, 144)], [12, 12])
  at(::2, :) = transpose(a(::2, :))
  bt(::2, :) = transpose(b(::2, :))
  do form = 1, FORMS
    do k = 1, 9
      do n = 1, 5
        do m = 1, 5
          if (m*k*n <= 120) call check()
        end do
      end do
    end do
  end do
  form = 1; m = 12; k = 12; n = 12
  call check()
contains
  subroutine check()
    c = (7, -9)
    wanted = c
    do j = 1, merge(1, n, form == 6)
      do i = 1, 2*merge(1, m, form == 7), 2
        x(:k) = a(i, :k)
        y(:k) = b(:2*k:2, j)
        if (any(form == [2, 4, 7])) x(:k) = conjg(x(:k))
        if (any(form == [3, 4])) y(:k) = conjg(y(:k))
        wanted(i, j) = sum(x(:k)*y(:k))
        if (form == 5) wanted(i, j) = c(i, j) - (2, 1)*wanted(i, j)
        if (form == 6) wanted(i, j) = c(i, j) + wanted(i, j)
      end do
    end do
    call ieee_set_flag(ieee_all, .false.)
    call multiply(form, c(:2*m:2, :n), a(:2*m:2, :k), b(:2*k:2, :n), at(:2*k:2, :m), bt(:2*n:2, :k))
    call ieee_get_flag(ieee_all, flags)
    if (any(flags)) error stop 'a false flag'
    if (any(c /= wanted)) error stop 'wrong result'
  end subroutine
end program
