    ! to_host for any rank.
    type(device_matrix), intent(in) :: matrix
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    call fmatmul_module_to_host(handle_of(matrix), c, TYPE_CODE, compiler, status)
    call report(status, 'to_host', stat, errmsg)
