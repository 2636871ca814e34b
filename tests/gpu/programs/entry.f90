! The entry point that fmatmul-flang calls for a whole statement. A test that calls it itself knows
! that the library, and not the compiled code, did the scaling and the adding.
module entry_point
  use, intrinsic :: iso_c_binding
  implicit none
  integer(c_int), parameter :: transpose_x = 1, transpose_y = 2, conjugate_x = 16, conjugate_y = 32
  integer(c_int), parameter :: negate_product = 64, negate_addend = 128

  interface
    subroutine fmatmul_update(result, x, y, addend, alpha, beta, file, line, flags) bind(c)
      import
      type(*), target :: result(:,:), x(:,:), y(:,:)
      type(*), target, optional :: addend(:,:), alpha, beta
      character(kind=c_char), optional :: file(*)
      integer(c_int), value :: line, flags
    end subroutine
  end interface
end module
