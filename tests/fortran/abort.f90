! Aborts with a line still in the buffer of a file.
program abort_early
  use mpi_f08
  implicit none
  call MPI_Init()
  open (10, file='log')
  write (10, '(a)') 'the reason'
  call MPI_Abort(MPI_COMM_WORLD, 3)
end program
