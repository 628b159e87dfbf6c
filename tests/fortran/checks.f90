! What the Fortran test programs share.
subroutine check(condition, what)
  use mpi_f08
  logical, intent(in) :: condition
  character(*), intent(in) :: what
  if (condition) return
  write (0, *) 'failed: ', what
  call MPI_Abort(MPI_COMM_WORLD, 1)
end subroutine

subroutine finish()
  use mpi_f08
  call MPI_Finalize()
  print *, 'finished'
end subroutine
