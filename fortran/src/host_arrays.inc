! The procedures that take host arrays. fmatmul.F90 includes this once for each type.
! The digits in a name are the ranks of its operands. Assumed rank would serve them all, but flang 19 lacks it.

  pure function SPECIFIC(product_33)(a, b) result(c)
    ELEMENT, intent(in) :: a(:, :, :), b(:, :, :)
    integer(c_int) :: status
    ELEMENT DECLARE_RESULT(size(a, 1), size(b, 2), size(a, 3))
    call fmatmul_module_update(c, a, b, terms(), TYPE_CODE, compiler, status)
    call report(status, 'matmul')
  end function

  pure function SPECIFIC(product_23)(a, b) result(c)
    ELEMENT, intent(in) :: a(:, :), b(:, :, :)
    integer(c_int) :: status
    ELEMENT DECLARE_RESULT(size(a, 1), size(b, 2), size(b, 3))
    call fmatmul_module_update(c, a, b, terms(), TYPE_CODE, compiler, status)
    call report(status, 'matmul')
  end function

  pure function SPECIFIC(product_32)(a, b) result(c)
    ELEMENT, intent(in) :: a(:, :, :), b(:, :)
    integer(c_int) :: status
    ELEMENT DECLARE_RESULT(size(a, 1), size(b, 2), size(a, 3))
    call fmatmul_module_update(c, a, b, terms(), TYPE_CODE, compiler, status)
    call report(status, 'matmul')
  end function

  pure subroutine SPECIFIC(update_22)(c, a, b, alpha, beta, op_a, op_b, stat, errmsg)
    ELEMENT, intent(inout) :: c(:, :)
    ELEMENT, intent(in) :: a(:, :), b(:, :)
#include "update.inc"
  end subroutine

  pure subroutine SPECIFIC(update_33)(c, a, b, alpha, beta, op_a, op_b, stat, errmsg)
    ELEMENT, intent(inout) :: c(:, :, :)
    ELEMENT, intent(in) :: a(:, :, :), b(:, :, :)
#include "update.inc"
  end subroutine

  pure subroutine SPECIFIC(update_23)(c, a, b, alpha, beta, op_a, op_b, stat, errmsg)
    ELEMENT, intent(inout) :: c(:, :, :)
    ELEMENT, intent(in) :: a(:, :), b(:, :, :)
#include "update.inc"
  end subroutine

  pure subroutine SPECIFIC(update_32)(c, a, b, alpha, beta, op_a, op_b, stat, errmsg)
    ELEMENT, intent(inout) :: c(:, :, :)
    ELEMENT, intent(in) :: a(:, :, :), b(:, :)
#include "update.inc"
  end subroutine

  pure subroutine SPECIFIC(update_21)(c, a, b, alpha, beta, op_a, op_b, stat, errmsg)
    ELEMENT, intent(inout) :: c(:)
    ELEMENT, intent(in) :: a(:, :), b(:)
#include "update.inc"
  end subroutine

  pure subroutine SPECIFIC(update_12)(c, a, b, alpha, beta, op_a, op_b, stat, errmsg)
    ELEMENT, intent(inout) :: c(:)
    ELEMENT, intent(in) :: a(:), b(:, :)
#include "update.inc"
  end subroutine

  function SPECIFIC(to_device_1)(a, storage, stat, errmsg) result(matrix)
    ELEMENT, intent(in) :: a(:)
#include "to_device.inc"
  end function

  function SPECIFIC(to_device_2)(a, storage, stat, errmsg) result(matrix)
    ELEMENT, intent(in) :: a(:, :)
#include "to_device.inc"
  end function

  function SPECIFIC(to_device_3)(a, storage, stat, errmsg) result(matrix)
    ELEMENT, intent(in) :: a(:, :, :)
#include "to_device.inc"
  end function

  subroutine SPECIFIC(to_host_1)(matrix, c, stat, errmsg)
    ELEMENT, intent(inout) :: c(:)
#include "to_host.inc"
  end subroutine

  subroutine SPECIFIC(to_host_2)(matrix, c, stat, errmsg)
    ELEMENT, intent(inout) :: c(:, :)
#include "to_host.inc"
  end subroutine

  subroutine SPECIFIC(to_host_3)(matrix, c, stat, errmsg)
    ELEMENT, intent(inout) :: c(:, :, :)
#include "to_host.inc"
  end subroutine

#undef ELEMENT
#undef TYPE_CODE
#undef SPECIFIC
