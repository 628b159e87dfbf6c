! The mpi_f08 module: callbacks, large counts, and profiling by the standard's specific names.
module callbacks
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  integer :: last_error = MPI_SUCCESS, sends = 0
  type(MPI_File) :: last_file
contains
  subroutine append_digits(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer(MPI_COUNT_KIND) :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    call check(datatype == MPI_INTEGER, 'the datatype of a reduction')
    call c_f_pointer(invec, left, [len])
    call c_f_pointer(inoutvec, right, [len])
    right = 10 * left + right
  end subroutine

  subroutine note_error(file, error_code)
    type(MPI_File) :: file
    integer :: error_code
    last_file = file
    call MPI_Error_class(error_code, last_error)
  end subroutine

  subroutine query(extra_state, status, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    type(MPI_Status) :: status
    integer :: ierror
    call MPI_Status_set_elements(status, MPI_BYTE, int(extra_state, MPI_COUNT_KIND), ierror)
  end subroutine

  subroutine release(extra_state, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer :: ierror
    extra_state = 0
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra_state, complete, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    logical :: complete
    integer :: ierror
    if (.not. complete) extra_state = extra_state + 1
    ierror = MPI_SUCCESS
  end subroutine

  subroutine write_shifted(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer, pointer :: user(:), stored(:)
    call c_f_pointer(userbuf, user, [position + count])
    call c_f_pointer(filebuf, stored, [count])
    stored = user(position + 1:) + int(extra_state)
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine native_extent(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state, lb
    integer :: ierror
    call MPI_Type_get_extent(datatype, lb, extent, ierror)
  end subroutine
end module

program f08
  use callbacks
  implicit none
  integer :: me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call large_counts()
  call requests()
  call files()
  call buffers()
  call partitions()
  call finish()

contains

  subroutine large_counts()
    integer(MPI_COUNT_KIND), parameter :: many = 5000000000_MPI_COUNT_KIND
    integer(MPI_COUNT_KIND) :: bytes, counts(4)
    type(MPI_Datatype) :: long
    type(MPI_Op) :: op
    integer :: digits(2), narrow, combiner
    call MPI_Type_contiguous(many, MPI_BYTE, long)
    call MPI_Type_size(long, bytes)
    call PMPI_Type_size(long, narrow)
    call check(bytes == many .and. narrow == MPI_UNDEFINED, 'a large size')
    call MPI_Type_get_envelope(long, counts(1), counts(2), counts(3), counts(4), combiner)
    call check(all(counts == [0, 0, 1, 1]), 'a large envelope')
    call MPI_Type_free(long)
    call MPI_Op_create_c(append_digits, .false., op)
    digits = [1, 3] + me
    call MPI_Allreduce(MPI_IN_PLACE, digits, count=2_MPI_COUNT_KIND, datatype=MPI_INTEGER, op=op, comm=MPI_COMM_WORLD)
    call check(all(digits == [12, 34]), 'a reduction of our own')
    call MPI_Op_free(op)
    call check(op == MPI_OP_NULL .and. op /= MPI_SUM, 'comparing handles')
  end subroutine

  subroutine requests()
    integer(MPI_ADDRESS_KIND), target :: state
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    integer :: count, array(MPI_STATUS_SIZE), got(3)
    integer, asynchronous :: values(6)
    state = 41
    call MPI_Grequest_start(query, release, cancel, state, request)
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call MPI_Wait(request, status)
    call MPI_Get_count(status, MPI_BYTE, count)
    call check(count == 42 .and. state == 0, 'a generalised request')

    values = [1, 2, 3, 4, 5, 6]
    call MPI_Isend(values(::2), 3, MPI_INTEGER, 0, 9, MPI_COMM_SELF, request)
    call MPI_Recv(got, 3, MPI_INTEGER, 0, MPI_ANY_TAG, MPI_COMM_SELF, status)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(sends == 1 .and. all(got == [1, 3, 5]), 'a section through a profiling layer')
    call MPI_Status_f082f(status, array)
    call check(status%MPI_TAG == 9 .and. array(MPI_TAG) == 9, 'converting a status')
  end subroutine

  subroutine files()
    type(MPI_Errhandler) :: handler
    type(MPI_File) :: file
    integer, asynchronous :: got(4)
    integer :: ierror
    call MPI_File_create_errhandler(note_error, handler)
    call MPI_File_set_errhandler(MPI_FILE_NULL, handler)
    call MPI_Errhandler_free(handler)
    call MPI_File_open(MPI_COMM_WORLD, 'missing', MPI_MODE_RDONLY, MPI_INFO_NULL, file, ierror)
    call check(last_error == MPI_ERR_NO_SUCH_FILE .and. last_file == MPI_FILE_NULL .and. ierror /= 0, 'a handler')

    call MPI_Register_datarep('shifted', MPI_CONVERSION_FN_NULL, write_shifted, native_extent, 100_MPI_ADDRESS_KIND)
    call MPI_File_open(MPI_COMM_WORLD, 'data  ', MPI_MODE_RDWR + MPI_MODE_CREATE, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 8_MPI_OFFSET_KIND * me, MPI_INTEGER, MPI_INTEGER, 'shifted', MPI_INFO_NULL)
    call MPI_File_write(file, [me, 7], 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    got = 0
    call MPI_File_read_at_all_begin(file, 0_MPI_OFFSET_KIND, got(::2), 2, MPI_INTEGER)
    call MPI_File_read_at_all_end(file, got(::2), MPI_STATUS_IGNORE)
    call check(all(got == [100 + me, 0, 107, 0]), 'a data representation')
    call MPI_File_close(file)
    call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN)
  end subroutine

  subroutine buffers()
    type(c_ptr) :: address
    character, target, asynchronous :: room(2000)
    integer :: bytes
    call MPI_Buffer_attach(room, size(room))
    call MPI_Buffer_detach(address, bytes)
    call check(c_associated(address, c_loc(room)) .and. bytes == size(room), 'detaching a buffer')
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Buffer_detach(address, bytes)
    call check(c_associated(address, c_loc(MPI_BUFFER_AUTOMATIC)), 'the automatic buffer')
  end subroutine

  subroutine partitions()
    integer, asynchronous :: values(4)
    type(MPI_Request) :: request
    values = [1, 2, 3, 4] * (1 - me)
    if (me == 0) call MPI_Psend_init(values, 2, 2_MPI_COUNT_KIND, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, request)
    if (me == 1) call MPI_Precv_init(values, 2, 2_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, request)
    call MPI_Start(request)
    if (me == 0) call MPI_Pready_list(2, [1, 0], request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Request_free(request)
    call check(all(values == [1, 2, 3, 4]), 'partitions')
  end subroutine
end program

subroutine MPI_Isend_f08ts(buf, count, datatype, dest, tag, comm, request, ierror)
  use callbacks, only: sends
  use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_Request, PMPI_Isend
  type(*), intent(in), asynchronous :: buf(..)
  integer, intent(in) :: count, dest, tag
  type(MPI_Datatype), intent(in) :: datatype
  type(MPI_Comm), intent(in) :: comm
  type(MPI_Request), intent(out) :: request
  integer, intent(out), optional :: ierror
  sends = sends + 1
  call PMPI_Isend(buf, count, datatype, dest, tag, comm, request, ierror)
end subroutine
