! One dot product of run-time length, written as a transpose.
! FIRST and SECOND are the types. Only the last is too long to stay inline.
module statements
contains
  subroutine as_matrix(c, a, b)
    SECOND :: c(:,:)
    FIRST :: a(:,:)
    SECOND :: b(:,:)
    c = matmul(transpose(a), b)
  end subroutine
  subroutine added(c, a, b)
    SECOND :: c(:)
    FIRST :: a(:,:)
    SECOND :: b(:)
    c = c + matmul(transpose(a), b)
  end subroutine
end module

program dots
  use statements
  implicit none
  FIRST :: a(600, 1)
  SECOND :: b(600, 1)
  SECOND :: c(3, 1), wanted
  integer :: i, k
  a(:, 1) = [(mod(i*i, 5) - 2, i = 1, 600)]
  b(:, 1) = [(mod(i, 3) - 1, i = 1, 600)]
  do k = 0, 513
    wanted = sum(a(:k, 1)*b(:k, 1))
    c = 9
    call as_matrix(c(2:2, :), a(:k, :), b(:k, :))
    call added(c(2:2, 1), a(:k, :), b(:k, 1))
    if (c(2, 1) /= wanted + wanted .or. any(c(::2, 1) /= 9)) error stop 'wrong result'
  end do
end program
