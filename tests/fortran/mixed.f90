! Attributes, callbacks and requests that pass between Fortran and the C of mixed.c.
module mixed_parts
  use mpi_f08
  implicit none
  integer(MPI_ADDRESS_KIND), parameter :: big = 5000000000_MPI_ADDRESS_KIND
  integer(MPI_ADDRESS_KIND) :: deleted = 0
  interface
    subroutine read_number(comm, key, wanted) bind(C)
      import
      type(MPI_Comm) :: comm
      integer :: key
      integer(MPI_ADDRESS_KIND) :: wanted
    end subroutine
    subroutine set_pointer(comm, key, address) bind(C)
      import
      type(MPI_Comm) :: comm
      integer :: key
      integer(MPI_ADDRESS_KIND) :: address
    end subroutine
    subroutine make_key(key) bind(C)
      integer :: key
    end subroutine
    subroutine wait_in_c(request, status) bind(C)
      import
      type(MPI_Request) :: request
      type(MPI_Status) :: status
    end subroutine
  end interface
contains
  subroutine add_extra(oldcomm, comm_keyval, extra_state, attribute_val_in, attribute_val_out, flag, ierror)
    type(MPI_Comm) :: oldcomm
    integer :: comm_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
    logical :: flag
    attribute_val_out = attribute_val_in + extra_state
    flag = oldcomm == MPI_COMM_WORLD
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, comm_keyval, attribute_val, extra_state, ierror)
    type(MPI_Comm) :: comm
    integer :: comm_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
    deleted = attribute_val
    ierror = MPI_SUCCESS
  end subroutine
end module

program mixed
  use mixed_parts
  implicit none
  integer :: own_key, c_key
  integer, asynchronous :: sums(4)
  integer(MPI_ADDRESS_KIND) :: value, address
  type(MPI_Comm) :: copy
  type(MPI_Request) :: request
  logical :: flag

  call MPI_Init()
  call MPI_Comm_create_keyval(add_extra, note_deletion, own_key, 3_MPI_ADDRESS_KIND)
  call make_key(c_key)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, own_key, big)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, c_key, -big)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  call MPI_Comm_delete_attr(MPI_COMM_WORLD, c_key)
  call read_number(copy, own_key, big + 3)
  call read_number(copy, c_key, -big)
  call MPI_Comm_get_attr(copy, c_key, value, flag)
  call check(flag .and. value == -big, 'a number that C has copied')

  call set_pointer(copy, own_key, address)
  call check(deleted == big + 3, 'deletion from C')
  call MPI_Comm_get_attr(copy, own_key, value, flag)
  call check(flag .and. value == address, 'a pointer from C')
  call MPI_Comm_free(copy)
  call check(deleted == address, 'the deletion of a pointer')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag)
  call check(flag .and. value >= 32767 .and. value <= huge(0), 'a predefined attribute')
  call MPI_Comm_free_keyval(own_key)
  call MPI_Comm_free_keyval(c_key)

  sums = [1, 2, 3, 4]
  call MPI_Iallreduce(sums(1::2), sums(2::2), 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
  call wait_in_c(request, MPI_STATUS_IGNORE)
  call check(all(sums == [1, 1, 3, 3]) .and. request == MPI_REQUEST_NULL, 'a section whose request C finishes')
  call finish()
end program
