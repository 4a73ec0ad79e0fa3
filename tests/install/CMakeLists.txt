gpuopt_pytest_folder()
