! One checked real(8) product, for the C program to call from any thread. With `adds`, it is
! c = 2*c - matmul(a, b), which is wrong wherever it is done twice or not at all.
logical(c_bool) function product_is_right(m, k, n, adds) bind(c)
  use entry_point
  implicit none
  integer(c_int), value :: m, k, n
  logical(c_bool), value :: adds
  real(8), allocatable, target :: a(:,:), b(:,:), c(:,:)
  real(8) :: expected
  integer :: i, j
  allocate(a(m,k), b(k,n))
  do i = 1, m
    a(i,:) = i
  end do
  do j = 1, n
    b(:,j) = j
  end do
  if (adds) then
    allocate(c(m,n), source=0.25d0)
    call fmatmul_update(c, a, b, addend=c, beta=2d0, line=0, flags=negate_product)
  else
    c = matmul(a, b)
  end if
  product_is_right = .true.
  do j = 1, n
    do i = 1, m
      expected = real(i, 8) * j * k
      if (adds) expected = 0.5d0 - expected
      if (c(i,j) /= expected) product_is_right = .false.
    end do
  end do
end function
