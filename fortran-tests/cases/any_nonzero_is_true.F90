! A logical from C or TRANSFER can hold any bits. All but zero are true, and results are 0 or 1.
#include "testing.h"
program any_nonzero_is_true
  use testing, only: get_shape, pass, require, shape_count
  use, intrinsic :: iso_c_binding
  implicit none
  ELEMENT, pointer :: a(:,:), b(:,:)
  ELEMENT, allocatable :: c(:,:)
  integer(kind(a)), allocatable, target :: a_bits(:,:), b_bits(:,:)
  integer :: s, m, k, n, j
  do s = 1, shape_count
    call get_shape(s, m, k, n)
    allocate(a_bits(m,k), b_bits(k,n))
    call c_f_pointer(c_loc(a_bits), a, [m, k])
    call c_f_pointer(c_loc(b_bits), b, [k, n])
    ! The two true values share no bit, and neither has the lowest.
#ifdef __GFORTRAN__
    ! Only the low byte counts, so all the others may be set in a false value.
    a_bits = ishft(int(-1, kind(a)), 8); a_bits(:,k) = ibset(a_bits(1,1), 7)
#else
    a_bits = 0; a_bits(:,k) = ibset(a_bits(1,1), bit_size(a_bits) - 1)
#endif
    b_bits = 2; b_bits(k,2::2) = 0
    c = matmul(a, b)
    do j = 1, n
      REQUIRE(all(transfer(c(:,j), a_bits(:,1)) == mod(j, 2)))
    end do
    deallocate(a_bits, b_bits)
  end do
  call pass()
end program
