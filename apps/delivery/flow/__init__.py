"""The jobs that move tasks on."""
