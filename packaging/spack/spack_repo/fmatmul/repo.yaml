repo:
  namespace: fmatmul
  api: v2.0
