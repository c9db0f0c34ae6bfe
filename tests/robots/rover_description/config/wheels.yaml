radius: 0.1
width: 0.06
