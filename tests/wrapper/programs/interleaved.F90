! Three interleaved lines of type ELEMENT, each times one long vector. Only the last product is too long to stay inline.
module statements
contains
  subroutine as_rows(c, a, b, k)
    ELEMENT :: c(3), a(3, k), b(k)
    c = matmul(a, b)
  end subroutine
  subroutine as_columns(c, a, b, k)
    ELEMENT :: c(1, 3), a(3, k), b(1, k)
    c = c + matmul(b, transpose(a))
  end subroutine
end module

program interleaved
  use statements
  implicit none
  integer, parameter :: LONGEST = 700000
  ELEMENT, allocatable :: a(:,:), b(:)
  ELEMENT :: c(3), wanted(3)
  integer :: i, k
  a = reshape([(mod(mod(i, 101)**2, 7) - 3, i = 1, 3*LONGEST)], [3, LONGEST])
  b = [(mod(i, 5) - 2, i = 1, LONGEST)]
  do k = 0, 200
    wanted = [(sum(a(i, :k)*b(:k)), i = 1, 3)]
    call as_rows(c, a, b, k)
    if (any(c /= wanted)) error stop 'wrong rows'
    call as_columns(c, a, b, k)
    if (any(c /= wanted + wanted)) error stop 'wrong columns'
  end do
  call as_rows(c, a, b, LONGEST)
  if (any(c /= [(sum(a(i, :)*b), i = 1, 3)])) error stop 'wrong long rows'
end program
