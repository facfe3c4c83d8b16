title: A library service with pools of 2, 4 and 8
load: {duration: 14s}
