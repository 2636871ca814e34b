    ! matmul_update on host arrays of any ranks. The flang wrapper calls it for `c = matmul(a, b)` too.
    class(*), intent(in), optional :: alpha, beta
    character, intent(in), optional :: op_a, op_b
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    call fmatmul_module_update(c, a, b, terms_of(alpha, beta, op_a, op_b), TYPE_CODE, compiler, status)
    call report(status, 'matmul', stat, errmsg)
