    ! to_device for any rank.
    integer(c_int), intent(in), optional :: storage
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(device_matrix) :: matrix
    integer(c_int) :: status
    call give_holder(matrix)
    call fmatmul_module_to_device(matrix%HANDLE, a, storage, TYPE_CODE, compiler, status)
    call report(status, 'to_device', stat, errmsg)
