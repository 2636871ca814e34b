module layer
  use fmatmul
  implicit none
contains
  function squared(a)
    type(device_matrix), intent(in) :: a
    type(device_matrix) :: squared
    squared = matmul(a, a)
  end function
end module
