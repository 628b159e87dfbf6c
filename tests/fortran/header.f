C     mpif.h in fixed form, with a profiling layer of its own.
      program header
      implicit none
      include 'mpif.h'
      integer ierr, me, n, total, got, which, key, value, barriers
      integer requests(2), status(MPI_STATUS_SIZE), comm, placed
      integer(MPI_ADDRESS_KIND) where(1)
      double precision x
      logical flag
      character(MPI_MAX_OBJECT_NAME) name
      common /profile/ barriers

      call MPI_INIT(ierr)
      call MPI_COMM_RANK(MPI_COMM_WORLD, me, ierr)
      call MPI_COMM_SIZE(MPI_COMM_WORLD, n, ierr)
      total = me + 1
      x = me
      call MPI_ALLREDUCE(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM,
     &    MPI_COMM_WORLD, ierr)
      call MPI_ALLREDUCE(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION,
     &    MPI_MAX, MPI_COMM_WORLD, ierr)
      call check(total .eq. n*(n+1)/2 .and. x .eq. n-1, 'in place')

      requests(1) = MPI_REQUEST_NULL
      call MPI_IRECV(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG,
     &    MPI_COMM_WORLD, requests(2), ierr)
      call MPI_GET_ADDRESS(total, where(1), ierr)
      call MPI_TYPE_CREATE_HINDEXED_BLOCK(1, 1, where, MPI_INTEGER,
     &    placed, ierr)
      call MPI_TYPE_COMMIT(placed, ierr)
      call MPI_SEND(MPI_BOTTOM, 1, placed, mod(me+1, n), 7,
     &    MPI_COMM_WORLD, ierr)
      call MPI_TYPE_FREE(placed, ierr)
      call MPI_WAITANY(2, requests, which, status, ierr)
      call MPI_F_SYNC_REG(got)
      call check(got .eq. total .and. which .eq. 2, 'bottom')
      call check(status(MPI_SOURCE) .eq. mod(me+n-1, n) .and.
     &    status(MPI_TAG) .eq. 7, 'status')
      call MPI_WAITANY(2, requests, which, MPI_STATUS_IGNORE, ierr)
      call check(which .eq. MPI_UNDEFINED, 'no active request')

      call MPI_KEYVAL_CREATE(MPI_DUP_FN, MPI_NULL_DELETE_FN, key, 0,
     &    ierr)
      call MPI_ATTR_PUT(MPI_COMM_WORLD, key, -5, ierr)
      call MPI_COMM_DUP(MPI_COMM_WORLD, comm, ierr)
      call MPI_ATTR_GET(comm, key, value, flag, ierr)
      call check(flag .and. value .eq. -5, 'MPI-1 attribute')
      call MPI_COMM_SET_NAME(comm, ' a name  ', ierr)
      call MPI_COMM_GET_NAME(comm, name, got, ierr)
      call check(name .eq. ' a name' .and. got .eq. 7, 'name')
      call MPI_COMM_FREE(comm, ierr)
      call MPI_KEYVAL_FREE(key, ierr)
      call check(comm .eq. MPI_COMM_NULL, 'freed handle')

      call check(MPI_AINT_DIFF(MPI_AINT_ADD(where(1), 8_8), where(1))
     &    .eq. 8 .and. MPI_WTICK() .lt. 1, 'functions')
      barriers = 0
      call MPI_BARRIER(MPI_COMM_WORLD, ierr)
      call check(barriers .eq. 1 .and. ierr .eq. 0, 'profiling')
      call finish()
      end

      subroutine MPI_BARRIER(comm, ierr)
      integer comm, ierr, barriers
      common /profile/ barriers
      barriers = barriers + 1
      call PMPI_BARRIER(comm, ierr)
      end
