! A constant 3x5 matrix times 1 to 9 columns, and then as many as the argument says.
program three_rows
  use, intrinsic :: ieee_arithmetic
  implicit none
  integer :: n, last
  character(9) :: word

  call get_command_argument(1, word)
  read (word, *) last
  do n = 1, 10
    call check(merge(last, n, n == 10))
  end do
  print '(a)', 'PASS'
contains
  subroutine check(n)
    integer, intent(in) :: n
    real(8) :: a(3, 5), b(5, n), c(4, n)
    integer :: i, j
    logical :: is_invalid

    a = reshape([(mod(7*i*last + i, 11) + i, i = 1, 15)], shape(a))
    b = reshape([(mod(5*i, 13) + 1, i = 1, 5*n)], shape(b))
    ! A spare lane of zeros would raise a flag.
    b(2, n) = ieee_value(0d0, ieee_positive_inf)
    c = -7
    call ieee_set_flag(ieee_invalid, .false.)
    c(:3, :) = matmul(a, b)
    call ieee_get_flag(ieee_invalid, is_invalid)
    if (is_invalid .or. any(c(4, :) /= -7)) error stop 'a false flag or a stray store'
    do j = 1, n
      if (any(c(:3, j) /= [(sum(a(i, :)*b(:, j)), i = 1, 3)])) error stop 'a wrong product'
    end do
  end subroutine
end program
